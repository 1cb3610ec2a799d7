import { KeyRound, Plus, Trash2 } from "lucide-react";
import { useState } from "react";
import { ownToken, ROLES, type Role, type Token } from "../../access/caller";
import { post, send } from "../../api/http";
import { usePage } from "../../api/queries";
import { ActionDialog, Dialog, DialogButton, type Closable } from "../../ui/actions";
import { Badge } from "../../ui/Badge";
import { Code } from "../../ui/Code";
import { Input, instantOf, Select, textIn } from "../../ui/fields";
import { Card, Empty, Loaded, PageHeader } from "../../ui/layout";
import { Table, type Column } from "../../ui/Table";
import { Time, useNow } from "../../ui/Time";

const TOKENS = "/v1/tokens";
const RIGHTS: Record<Role, string> = {
  viewer: "reads",
  client: "also starts and steers instances",
  agent: "a client that serves work",
  operator: "a client that repairs and deploys",
  admin: "everything",
};

function CreateDialog({ onMade, onClose }: Closable & { onMade(secret: string): void }) {
  const [role, setRole] = useState("viewer");
  async function create(form: FormData) {
    const names = textIn(form, "namespaces").split(",");
    const namespaces = names.map((name) => name.trim()).filter(Boolean);
    const { token } = await post<{ token: string }>(TOKENS, {
      role,
      name: textIn(form, "name").trim() || undefined,
      namespaces: namespaces.length > 0 ? namespaces : undefined,
      expires: instantOf(textIn(form, "expires")),
    });
    onMade(token);
    return "Created";
  }
  return (
    <ActionDialog title="New token" confirm="Create" act={create} onClose={onClose}>
      <Input label="Name" name="name" hint="Who or what will use it. The audit log shows this." />
      <Select
        label="Role"
        value={role}
        options={ROLES}
        labelOf={(option) => `${option}: ${RIGHTS[option as Role]}`}
        onChange={setRole}
      />
      <Input
        label="Namespaces"
        name="namespaces"
        defaultValue={ownToken()?.namespaces?.join(", ")}
        hint="With commas between them. None means all."
      />
      <Input label="Expires" name="expires" type="datetime-local" hint="Leave it empty for never." />
    </ActionDialog>
  );
}

function RevokeButton({ token: { id, name } }: { token: Token }) {
  const act = () => send("DELETE", `${TOKENS}/${id}`).then(() => "Revoked");
  const dialog = (close: () => void) => (
    <ActionDialog title={`Revoke ${name ?? id}?`} confirm="Revoke" isDestructive act={act} onClose={close}>
      <p>Whoever uses it is cut off at once. {id === ownToken()?.id && <strong>You are logged in with it.</strong>}</p>
    </ActionDialog>
  );
  return <DialogButton label="Revoke" icon={Trash2} look="icon" dialog={dialog} />;
}

function Expiry({ at }: { at: string | null }) {
  const now = useNow();
  if (at === null) return "Never";
  return Date.parse(at) <= now ? <Badge tone="warning">Expired</Badge> : <Time at={at} />;
}

const COLUMNS: Column<Token>[] = [
  {
    title: "Token",
    look: "main wrapping",
    cell: ({ id, name, namespaces }) => (
      <>
        <span className="name">{name ?? id}</span>
        <small>{namespaces?.join(", ") ?? "All namespaces"}</small>
      </>
    ),
  },
  { title: "Role", cell: ({ role }) => role },
  { title: "Id", look: "wide-only", cell: ({ id }) => <span className="mono">{id}</span> },
  { title: "Created", look: "wide-only muted", cell: ({ created }) => <Time at={created} /> },
  { title: "Expires", look: "muted", cell: ({ expires }) => <Expiry at={expires} /> },
  { title: "Actions", look: "actions", cell: (token) => <RevokeButton token={token} /> },
];

export function TokensPage() {
  const [secret, setSecret] = useState<string>();
  const dialog = (close: () => void) => <CreateDialog onMade={setSecret} onClose={close} />;
  // The first token would log this page out before it could show it.
  const empty = (
    <Empty icon={KeyRound} title="This server is open to all on its machine">
      Run <code>pawl token create --role admin</code>. From then on, every request needs a token.
    </Empty>
  );
  return (
    <>
      <PageHeader title="Tokens" summary="Each has a role and its namespaces. The server keeps only their hashes.">
        {ownToken() && <DialogButton label="New token" icon={Plus} look="primary" needs="admin" dialog={dialog} />}
      </PageHeader>
      <Card>
        <Loaded query={usePage<Token>(TOKENS, {}, Infinity)}>
          {({ items }) => <Table items={items} columns={COLUMNS} keyOf={({ id }) => id} empty={empty} />}
        </Loaded>
      </Card>
      {secret && (
        <Dialog title="Copy the token now" dismiss="Done" onClose={() => setSecret(undefined)}>
          <p>Nothing can show it again.</p>
          <Code label="Token" text={secret} />
        </Dialog>
      )}
    </>
  );
}
