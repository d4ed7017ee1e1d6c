import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const [thread, payment] = process.argv.slice(2);
const client = new Client({ name: "support-bot", version: "1.0.0" });
await client.connect(
  new StreamableHTTPClientTransport(new URL(`${process.env.SECONDKEY_URL}/mcp`), {
    requestInit: {
      headers: { Authorization: `Bearer ${process.env.SECONDKEY_KEY}`, "Secondkey-Thread": thread },
    },
  }),
);
await client.listTools(); // from here on, the client checks results against their schemas

async function call(name: string, args: Record<string, unknown>): Promise<any> {
  const result = await client.callTool({ name, arguments: args });
  if (result.isError) throw new Error(JSON.stringify(result.content));
  return result.structuredContent;
}

const key = `${thread}:${payment}`; // from the job, so a second run is a replay
await call("refund_payment", {
  idempotency_key: key,
  transaction_id: payment,
  amount: 2550,
  currency: "USD",
  reason: "requested_by_customer",
  case: { summary: "Six jars arrived broken." },
});
const { items } = await call("list_actions", { idempotency_key: key });
console.log(`${items[0].state}: ${items[0].title}`); // a reviewer's replacement, if there is one
await client.close();
