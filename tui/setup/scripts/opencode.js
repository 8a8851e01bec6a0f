// The plugin that `shellgate setup` gives opencode. It passes opencode's commands, edits and reads to shellgate's hook,
// and tells it of prompts, dialogs and the ends of turns.
import { spawn } from "node:child_process";

const HOOK = { command: [], tools: [], reported: [] }; // filled in by `shellgate setup`

export const Shellgate = async ({ directory }) => {
  const waiting = new Map(); // each hook that waits for a decision, and its session
  const letThrough = new Map(); // each call that has not ended, by its id
  const parents = new Map(); // of each subagent's session
  const turns = new Map(); // each session's open turn: the event that will end it, and the last reply
  let told = Promise.resolve(); // once the hook has had all the news so far

  // A subagent's events count as those of the session that the person types into.
  const idsOf = (session) => {
    let root = session;
    while (parents.has(root)) root = parents.get(root);
    return root === session ? { session_id: root } : { session_id: root, agent_id: session };
  };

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
      const event = { hook_event_name: name, ...idsOf(call.sessionID), cwd: directory, tool_use_id: call.callID };
      hook.stdin.on("error", () => {}); // its exit code says what happened
      hook.stdin.end(JSON.stringify({ ...event, tool_name: call.tool, tool_input: args, ...more }));
    });

  // One at a time, so that they arrive in order. opencode does not wait for them.
  const tell = (name, sessionID, more = {}) => {
    told = told.then(() => ask(name, { sessionID }, undefined, more)).catch(() => "");
  };

  const noteEnding = (session, name, reply) => {
    const turn = turns.get(session);
    if (turn) turns.set(session, { name, reply: reply ?? turn.reply });
  };

  const follow = ({ type, properties }) => {
    const { sessionID, info, part, error } = properties;
    if (type === "session.created" || type === "session.updated") {
      if (info.parentID) parents.set(info.id, info.parentID);
      else if (type === "session.created") tell("SessionStart", info.id);
    } else if (type === "session.deleted" && !info.parentID) {
      tell("SessionEnd", info.id);
    } else if (type === "permission.asked") {
      const { permission, metadata, patterns } = properties;
      const given = { command: metadata?.command, path: patterns?.join(", ") };
      tell("PermissionRequest", sessionID, { tool_name: permission, tool_input: given });
    } else if (type === "question.asked") {
      tell("PermissionRequest", sessionID, { tool_input: { questions: properties.questions } });
    } else if (["permission.replied", "question.replied", "question.rejected"].includes(type)) {
      if (type === "question.rejected" || properties.reply === "reject") noteEnding(sessionID, "Interrupt");
      tell("PermissionResult", sessionID);
    } else if (type === "message.part.updated" && part.type === "text" && part.time?.end) {
      noteEnding(part.sessionID, "Stop", part.text);
    } else if (type === "session.error") {
      if (error?.name === "MessageAbortedError") noteEnding(sessionID, "Interrupt");
      else noteEnding(sessionID, "StopFailure", error?.data?.message ?? error?.name);
    } else if (type === "session.idle" && turns.has(sessionID)) {
      const { name, reply } = turns.get(sessionID);
      turns.delete(sessionID);
      tell(name, sessionID, { last_assistant_message: reply });
    }
  };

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
      const isOurs = call.tool.startsWith("shellgate_");
      if (isOurs) tell("OurToolUse", call.sessionID); // the call itself names no session
      if (isOurs || HOOK.tools.includes(call.tool)) await told; // so that the step has its turn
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
      const typed = parts.filter((one) => one.type === "text" && !one.synthetic);
      turns.set(sessionID, { name: "Stop", reply: "" });
      tell("UserPromptSubmit", sessionID, { prompt: typed.map((one) => one.text).join("\n") });
      // A file that the person has named is read into parts of the prompt, with no tool's event.
      for (const part of parts.filter((one) => one.synthetic && one.type === "text")) {
        const filePath = part.text.match(/^<path>(.*)<\/path>/)?.[1];
        part.text = await shown({ sessionID, tool: "read" }, { filePath }, { output: part.text });
      }
    },
    dispose: () => told, // `opencode run` exits as soon as its turn has ended
    event: async ({ event }) => {
      follow(event);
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
