"""Everything the product does, as tasks. The panel, the command line and scripts all call these.

A task is a generator: run it with `jobs.runner.Runner().run(task)`. See docs/scripting.md.
"""
