"""Working on a flow: forks, saved tests, runs over a table, and exports."""
