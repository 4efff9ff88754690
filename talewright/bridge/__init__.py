"""Lua userscripts. Each runs in a child process, which imports this package, so keep it bare."""
