"""Plugins that ship with the framework. Each has a folder, and uses the public API alone."""
