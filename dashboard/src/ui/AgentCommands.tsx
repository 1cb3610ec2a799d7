/** How an agent is started in each language, for the middle of a sentence. */
export function AgentCommands() {
  return (
    <>
      <code>pawl-agent --boot boot.js</code>, <code>python -m pawl.agent --boot boot.py</code> or a C program that calls{" "}
      <code>pawl_agent_run()</code>
    </>
  );
}
