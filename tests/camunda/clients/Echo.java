import java.nio.charset.StandardCharsets;
import java.util.Date;
import java.util.HashMap;
import java.util.Map;
import org.camunda.bpm.client.ExternalTaskClient;
import org.camunda.bpm.client.interceptor.auth.BasicAuthProvider;
import org.camunda.bpm.client.task.ExternalTask;
import org.camunda.bpm.client.task.ExternalTaskService;
import org.camunda.bpm.client.variable.ClientValues;
import org.camunda.bpm.engine.variable.value.FileValue;

/** Reports what it was given, and sets variables of its own. Its first attempt fails. */
public class Echo {
  private static void echo(ExternalTask task, ExternalTaskService service) throws Exception {
    service.unlock(task);
    service.lock(task, 60_000);
    service.extendLock(task, 120_000);
    if (task.getRetries() == null) {
      service.setVariables(task, Map.of("note", "noted"));
      service.handleFailure(task, "not yet", "details", 2, 0);
      return;
    }
    FileValue file = task.getVariableTyped("file");
    Map<String, Object> seen = new HashMap<>(task.getAllVariables());
    seen.put("file", new String(file.getValue().readAllBytes(), StandardCharsets.UTF_8));
    seen.put("date", task.<Date>getVariable("date").toInstant().toString());
    seen.put("colour", task.getExtensionProperty("colour"));
    seen.put("failure", task.getErrorMessage() + ": " + task.getErrorDetails());
    service.complete(task, Map.of(
        "seen", seen,
        "upload", ClientValues.fileValue("out.txt").file("from java".getBytes(StandardCharsets.UTF_8)).create(),
        "count", 1L << 40,
        "ratio", 0.5,
        "flag", true,
        "due", new Date(1_000)));
    System.exit(0);
  }

  public static void main(String[] arguments) {
    ExternalTaskClient.create()
        .baseUrl(System.getenv("PAWL_URL") + "/engine-rest")
        .addInterceptor(new BasicAuthProvider("demo", System.getenv("PAWL_TOKEN")))
        .asyncResponseTimeout(30_000)
        .useCreateTime(true)
        .build()
        .subscribe("echo")
        .processDefinitionKey("echo")
        .includeExtensionProperties(true)
        .handler((task, service) -> {
          try {
            echo(task, service);
          } catch (Exception error) {
            error.printStackTrace();
            System.exit(1);
          }
        })
        .open();
  }
}
