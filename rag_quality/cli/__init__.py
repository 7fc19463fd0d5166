"""Thin commands: parse, call, print, exit. Each imports what it needs when it runs, to start quickly."""
