"""Reading Python's objects without taking a reference, and so without the GIL.

Nothing is checked, and a lock must keep other threads from changing them meanwhile.
"""

from cpython.object cimport PyObject


cdef extern from "Python.h" nogil:
    PyObject* item_of "PyList_GET_ITEM" (list items, Py_ssize_t i)
    Py_ssize_t length_of "PyList_GET_SIZE" (list items)
    Py_ssize_t size_of "PyDict_GET_SIZE" (dict entries)
