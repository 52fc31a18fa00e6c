"""Pure graph logic: loops, reachability, and which steps are ready. It knows no node kind."""
