// The agent serves whatever its boot file loads: pawl-agent --boot examples/boot.mjs
import "./customer-acquisition/workflow.mjs";
import "./order/workflow.mjs";
import "./three-languages/workflow.mjs";
