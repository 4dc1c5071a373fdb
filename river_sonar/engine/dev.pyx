import os, json
cdef double store[64]
K = store
for _k, _v in json.loads(os.environ.get("KNOBS", "{}")).items():
    store[int(_k)] = _v
