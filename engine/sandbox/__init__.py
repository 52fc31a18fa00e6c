"""Runs the computations that a flow defines, such as templates and schemas, in a child process with limits.

Whatever such a job does, it takes only that process's time and memory. A job is a pure function, so it can be stopped
and tried again.
"""
