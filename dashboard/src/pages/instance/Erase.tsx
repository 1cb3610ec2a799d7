import { Trash2 } from "lucide-react";
import { instanceUrl, send } from "../../api/http";
import { queryClient } from "../../api/live";
import { href, navigate } from "../../navigation/location";
import { ActionDialog, DialogButton } from "../../ui/actions";

export function EraseButton({ id }: { id: string }) {
  async function erase() {
    await send("DELETE", instanceUrl(id));
    navigate(href("/instances"), { replace: true });
    // A finished instance is never asked for again, so its page would still show it.
    queryClient.removeQueries({ predicate: ({ queryKey }) => JSON.stringify(queryKey).includes(id) });
    return "Erased";
  }
  const dialog = (close: () => void) => (
    <ActionDialog title="Erase this instance?" confirm="Erase" isDestructive act={erase} onClose={close}>
      <p>
        This removes its input, result and history <strong>for good</strong>, from the search index too. Its children
        are instances of their own, and stay.
      </p>
    </ActionDialog>
  );
  return <DialogButton needs="admin" label="Erase" icon={Trash2} look="danger" dialog={dialog} />;
}
