"""Having Codex review an implementation plan, once or round after round."""
