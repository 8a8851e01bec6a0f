// The plugin that `shellgate setup` gives opencode. It passes opencode's commands, edits and reads to shellgate's hook.
import { spawn } from "node:child_process";

const HOOK = { command: [], tools: [], reported: [] }; // filled in by `shellgate setup`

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
    return ask("PostToolUse", call, args, more);
  };

  // What the model gets for a tool's output. Without an answer, nobody has looked for secrets in it.
  const shown = async (call, args, response) => {
    try {
      const said = await report(call, args, { tool_response: response, can_replace: true });
      const { updatedToolOutput, additionalContext } = said ? JSON.parse(said).hookSpecificOutput : {};
      const output = updatedToolOutput ?? response.output;
      return additionalContext ? `${output}\n[${additionalContext}]` : output;
    } catch {
      return "The tool did its work, but shellgate's hook failed, so its output is withheld. See `shellgate doctor`.";
    }
  };

  return {
    "tool.execute.before": async (call, { args }) => {
      if (!HOOK.tools.includes(call.tool)) return;
      await ask("PreToolUse", call, args);
      letThrough.set(call.callID, { call, args });
    },
    "tool.execute.after": async (call, response) => {
      if (!HOOK.reported.includes(call.tool)) return;
      const output = await shown(call, call.args, response ?? {});
      if (response) response.output = output;
    },
    "chat.message": async ({ sessionID }, { parts }) => {
      // A file that the person has named is read into parts of the prompt, with no tool's event.
      for (const part of parts.filter((one) => one.synthetic && one.type === "text")) {
        const filePath = part.text.match(/^<path>(.*)<\/path>/)?.[1];
        part.text = await shown({ sessionID, tool: "read" }, { filePath }, { output: part.text });
      }
    },
    event: async ({ event }) => {
      if (event.type === "session.created") {
        await ask("SessionStart", { sessionID: event.properties.info.id }).catch(() => "");
      }
      if (event.type === "message.part.updated") {
        const { callID, state } = event.properties.part;
        const open = state?.status === "error" && letThrough.get(callID); // refused, cancelled or failed
        if (open) await report(open.call, open.args, { is_cancelled: true }).catch(() => "");
      }
      if (event.type === "session.idle") {
        for (const [hook, session] of waiting) {
          if (session === event.properties.sessionID) hook.kill(); // the person has cancelled the turn
        }
      }
    },
  };
};
