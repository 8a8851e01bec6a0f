"""How shellgate words things: untrusted text made safe to show, and messages for a model or a person."""
