import os, numpy as np
from .network import Network, N_WEIGHTS
def fitted_network():
    p=os.environ.get("W")
    if p: return Network(np.load(p))
    w=np.zeros((2,N_WEIGHTS),np.float32); w[0,-1]=-99
    return Network(w)
def network_of(fields): return Network(fields.value("weights"))
