from types import MappingProxyType
from typing import Annotated

from pydantic import Field, StringConstraints

from ..calls.result import Result, Status
from ..calls.work import Plan, Preview
from ..errors import Refusal
from ..output.sieve import placeholder
from ..policy.verdict import Level, Verdict
from .execute_shell_command import ShellId
from .tool import SHELL_NAMES, Context, Text, Tool

MAX_GIVEN = 8  # to one shell, whose pipe must hold them all at once


class RequestSecret(Tool):
    """Ask the person for a secret, such as an API key, instead of having them paste it into the chat. They type it in
    the dashboard, and your shell gets it as a variable. You see only a placeholder."""

    tool_name = "request_secret"
    other_names = MappingProxyType({"shellId": SHELL_NAMES, "name": ("variable",), "reason": ("why", "purpose")})

    name: Annotated[str, StringConstraints(pattern=r"^[A-Za-z][A-Za-z0-9_]{0,63}$")] = Field(
        description="The variable."
    )
    reason: Text = Field(min_length=1, max_length=500, description="Why you need it, for the person.")
    shell_id: ShellId | None = Field(None, alias="shellId", description="Omit for your own shell.")

    async def plan(self, context: Context) -> Plan:
        call, pool, secrets = context.call, context.pool, context.host.secrets
        if not secrets.is_on:
            raise Refusal("Secrets are not hidden here, so none can be asked for. The person can set secrets.mask.")
        target = await pool.reserve(call.client, self.shell_id, None, until=call.reserved)
        if target.shell and len({*target.shell.given, self.name}) > MAX_GIVEN:
            raise Refusal(
                f"A shell holds at most {MAX_GIVEN} typed secrets. Ask the person to put them in a .env file."
            )

        async def start() -> Result:
            shell = pool.take(target, call.client)
            shell = target.stands_in_for or shell
            secrets.learn_typed(self.name, call.typed)
            shell.given[self.name] = call.typed
            text = (
                f'{shell.id} has it as "${self.name}" from its next command on. You will see {placeholder(self.name)}.'
            )
            return Result(
                Status.COMPLETED, text, {"shellId": shell.id, "name": self.name, "value": placeholder(self.name)}
            )

        asks = Verdict(Level.ASKS, (f"It asks you to type a value for ${self.name}, and says: {self.reason}",))
        return Plan(
            start,
            asks,
            f"{self.tool_name} {self.name}",
            context.workspace,
            preview=lambda: Preview(secret_name=self.name),
        )
