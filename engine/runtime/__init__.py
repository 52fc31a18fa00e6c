"""Running steps and graphs against a journal. It knows no node kind, model or database."""
