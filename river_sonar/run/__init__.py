"""A run: rows go through a model or a fleet to events, with checkpoints and a person's requests.

`Run` judges rows, and is all that Spark needs. `StateFile` and `Checkpoints` keep it on disk, for
`detect`. `Service` feeds it from a server and sends its events on, for `watch`.
"""
