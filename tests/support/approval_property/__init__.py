"""The approval property: random flows, decided at random, judged by an oracle."""
