"""One recipe for each client that `setup` knows."""

from .claude_code import ClaudeCode
from .codex import Codex
from .gemini import Gemini
from .opencode import Opencode
from .recipe import Recipe

RECIPES: dict[str, type[Recipe]] = {recipe.name: recipe for recipe in (ClaudeCode, Codex, Gemini, Opencode)}
