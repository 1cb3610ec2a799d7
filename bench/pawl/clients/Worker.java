import java.util.Map;
import org.camunda.bpm.client.ExternalTaskClient;

/** Adds 1 to `value`, on Camunda's Java client. */
public class Worker {
  public static void main(String[] arguments) {
    ExternalTaskClient.create()
        .baseUrl(System.getenv("PAWL_URL") + "/engine-rest")
        .maxTasks(100)
        .asyncResponseTimeout(30_000)
        .disableBackoffStrategy()
        .build()
        .subscribe("outside")
        .handler((task, service) -> service.complete(task, Map.of("value", task.<Integer>getVariable("value") + 1)))
        .open();
  }
}
