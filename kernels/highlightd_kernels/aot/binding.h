/* Helpers for the generated wrappers. With the stable ABI, one build supports Python 3.14 and later. */
#define Py_LIMITED_API 0x030E0000
#include <Python.h>
#include <stdint.h>
#include <string.h>

#define METHOD(name) {#name, (PyCFunction)call_##name, METH_FASTCALL, NULL}
#define NONE(result) Py_NewRef(Py_None)

/* Index of the selected processor variant. */
static int processor;

#if defined(__x86_64__)
#include <cpuid.h>

static int has_x86_64_v3(void) {
    const unsigned basic = bit_SSE3 | bit_SSSE3 | bit_SSE4_1 | bit_SSE4_2 | bit_POPCNT | bit_CMPXCHG16B
                           | bit_FMA | bit_MOVBE | bit_F16C;
    const unsigned extended = bit_LAHF_LM | bit_LZCNT;
    unsigned a, b, c, d;
    /* The built-in also checks that the operating system saves the AVX registers. */
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2")
           && __get_cpuid(1, &a, &b, &c, &d) && (c & basic) == basic
           && __get_cpuid(0x80000001, &a, &b, &c, &d) && (c & extended) == extended;
}
#endif

struct array_type {
    const char *error_message;
    const char *formats;
    Py_ssize_t item_bytes;
    int dimensions;
    int writable;
};

static int check_argument_count(const char *name, Py_ssize_t count, Py_ssize_t expected) {
    if (count != expected) PyErr_Format(PyExc_TypeError, "%s takes %zd arguments, not %zd", name, expected, count);
    return count == expected;
}

/* Accepts any number, including numpy booleans; sets TypeError for other objects. */
static int convert_to_bool(PyObject *object) { return PyFloat_AsDouble(object) != 0; }

/* Rejects the same arrays as numba's dispatcher. numpy gives unaligned or byte-swapped items a longer format. */
static int acquire_array(PyObject *object, Py_buffer *view, struct array_type type) {
    int flags = PyBUF_C_CONTIGUOUS | PyBUF_FORMAT | (type.writable ? PyBUF_WRITABLE : 0);
    if (PyObject_GetBuffer(object, view, flags) == 0 && view->ndim == type.dimensions
        && view->itemsize == type.item_bytes && strlen(view->format) == 1 && strchr(type.formats, *view->format))
        return 1;
    PyErr_SetString(PyExc_TypeError, type.error_message);
    return 0;
}

static void release_buffers(Py_buffer *views, int count) {
    for (int index = 0; index < count; index++)
        if (views[index].obj) PyBuffer_Release(&views[index]);
}

/* numba's functions return 0 with a value, -2 with None, and anything else when they raise. */
static int check_status(const char *name, int32_t status) {
    if (status == 0 || status == -2) return 1;
    PyErr_Format(PyExc_ValueError, "kernel %s raised an exception (numba status %d)", name, (int)status);
    return 0;
}

static PyObject *create_module(PyMethodDef *methods, const char *processor_name) {
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_compiled", NULL, -1};
    definition.m_methods = methods;
    PyObject *module = PyModule_Create(&definition);
    if (module && PyModule_AddStringConstant(module, "cpu", processor_name) < 0) Py_CLEAR(module);
    return module;
}
