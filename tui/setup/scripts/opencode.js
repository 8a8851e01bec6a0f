// The plugin that `shellgate setup` gives opencode. It passes opencode's commands and edits to shellgate's hook.
import { spawn } from "node:child_process";

const HOOK = { command: [], tools: [] }; // filled in by `shellgate setup`

export const Shellgate = async ({ directory }) => {
  const waiting = new Map(); // each hook that waits for a decision, and its session
  const letThrough = new Map(); // each call that has not ended, by its id

  const ask = (name, call, args, more = {}) =>
    new Promise((resolve, reject) => {
      const [program, ...words] = HOOK.command;
      const hook = spawn(program, words);
      const fail = (cause) => reject(new Error(`shellgate could not check this, so nothing ran. ${cause}`));
      let said = "";
      let reason = "";
      if (name === "PreToolUse") waiting.set(hook, call.sessionID);
      hook.stdout.setEncoding("utf8").on("data", (text) => {
        said += text;
      });
      hook.stderr.setEncoding("utf8").on("data", (text) => {
        reason += text;
      });
      hook.on("error", fail).on("close", (code) => {
        waiting.delete(hook);
        if (code === 0) resolve(said);
        else if (code === 2 && reason) reject(new Error(reason.trim()));
        else fail("Its hook was ended.");
      });
      const event = { hook_event_name: name, session_id: call.sessionID, cwd: directory, tool_use_id: call.callID };
      hook.stdin.on("error", () => {}); // its exit code says what happened
      hook.stdin.end(JSON.stringify({ ...event, tool_name: call.tool, tool_input: args, ...more }));
    });

  const report = (call, args, more) => {
    letThrough.delete(call.callID);
    return ask("PostToolUse", call, args, more).catch(() => "");
  };

  return {
    "tool.execute.before": async (call, { args }) => {
      if (!HOOK.tools.includes(call.tool)) return;
      await ask("PreToolUse", call, args);
      letThrough.set(call.callID, { call, args });
    },
    "tool.execute.after": async (call, response) => {
      if (!HOOK.tools.includes(call.tool)) return;
      const news = await report(call, call.args, { tool_response: response ?? {} });
      if (news && response) response.output += `\n[${JSON.parse(news).hookSpecificOutput.additionalContext}]`;
    },
    event: async ({ event }) => {
      if (event.type === "session.created") {
        await ask("SessionStart", { sessionID: event.properties.info.id }).catch(() => "");
      }
      if (event.type === "message.part.updated") {
        const { callID, state } = event.properties.part;
        const open = state?.status === "error" && letThrough.get(callID); // refused, cancelled or failed
        if (open) await report(open.call, open.args, { is_cancelled: true });
      }
      if (event.type === "session.idle") {
        for (const [hook, session] of waiting) {
          if (session === event.properties.sessionID) hook.kill(); // the person has cancelled the turn
        }
      }
    },
  };
};
