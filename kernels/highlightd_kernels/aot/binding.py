"""Generates the C extension module's source: one wrapper per entry point, using the helpers in binding.h."""

from typing import Any

from numba import types

from highlightd_kernels.aot import KernelBuildError
from highlightd_kernels.aot.lowering import LoweredKernel
from highlightd_kernels.aot.platforms import Processor

# For each scalar: its C type, and the functions that convert it from and to a Python object.
SCALAR_TYPES = {
    types.boolean: ("uint8_t", "convert_to_bool", "PyBool_FromLong"),
    types.int32: ("int32_t", "PyLong_AsLongLong", "PyLong_FromLongLong"),
    types.int64: ("int64_t", "PyLong_AsLongLong", "PyLong_FromLongLong"),
    types.float32: ("float", "PyFloat_AsDouble", "PyFloat_FromDouble"),
    types.float64: ("double", "PyFloat_AsDouble", "PyFloat_FromDouble"),
}
RESULT_TYPES = SCALAR_TYPES | {types.void: ("void *", "", "NONE")}


def generate_c_source(kernels: list[LoweredKernel], processors: tuple[Processor, ...]) -> str:
    """Return the module's C source. It selects the first of `processors` whose condition is true."""
    names = ", ".join(f'"{processor.name}"' for processor in processors)
    selection = "".join(
        f"({variant.condition}) ? {index} : " for index, variant in enumerate(processors[:-1])
    )
    methods = "".join(f"METHOD({kernel.name}), " for kernel in kernels)
    return "\n".join(
        [
            '#include "binding.h"',
            *(_generate_wrapper(kernel, processors) for kernel in kernels),
            f"static PyMethodDef methods[] = {{{methods}{{NULL}}}};",
            f"static const char *const processors[] = {{{names}}};",
            "PyMODINIT_FUNC PyInit__compiled(void) {",
            f"    processor = {selection}{len(processors) - 1};",
            "    return create_module(methods, processors[processor]);",
            "}",
        ]
    )


def _get_buffer_formats(dtype: Any) -> str:
    """Return the buffer-protocol format characters of `dtype`'s kind, for every item size."""
    if isinstance(dtype, types.Integer):
        return "bhilq" if dtype.signed else "BHILQ"
    return "fd" if isinstance(dtype, types.Float) else "?"


def _generate_array_argument(index: int, error_message: str, array: Any) -> tuple[str, list[tuple[str, str]]]:
    """Return the C condition that acquires the array, and the (C type, value) of each field in numba's ABI."""
    view, item_bytes = f"views[{index}]", getattr(array.dtype, "bitwidth", 8) // 8
    formats = _get_buffer_formats(array.dtype)
    expected = f'"{error_message}", "{formats}", {item_bytes}, {array.ndim}, {int(array.mutable)}'
    sizes = [f"{view}.{field}[{axis}]" for field in ("shape", "strides") for axis in range(array.ndim)]
    return f"acquire_array(arguments[{index}], &{view}, (struct array_type){{{expected}}})", [
        ("void *", "NULL"),  # meminfo, the reference-counted allocation
        ("void *", "NULL"),  # parent, the Python object
        ("int64_t", f"{view}.len / {item_bytes}"),
        ("int64_t", str(item_bytes)),
        ("void *", f"{view}.buf"),
        *(("int64_t", size) for size in sizes),
    ]


def _generate_wrapper(kernel: LoweredKernel, processors: tuple[Processor, ...]) -> str:
    if kernel.result not in RESULT_TYPES:
        raise KernelBuildError(
            f"{kernel.name} returns {kernel.result}; expected void, a boolean, or a 32-bit or 64-bit number"
        )
    result_type, _, to_python = RESULT_TYPES[kernel.result]
    variables, conditions = [], []
    fields = [("void *", "&result"), ("void *", "&exception")]
    for index, (name, argument_type) in enumerate(kernel.arguments.items()):
        if argument_type in SCALAR_TYPES:
            c_type, from_python, _ = SCALAR_TYPES[argument_type]
            variables.append(f"{c_type} scalar{index};")
            conditions.append(f"(scalar{index} = {from_python}(arguments[{index}]), !PyErr_Occurred())")
            fields.append((c_type, f"scalar{index}"))
        elif isinstance(argument_type, types.Array) and argument_type.layout == "C":
            condition, array_fields = _generate_array_argument(
                index, f"{kernel.name}: {name} must be {argument_type}", argument_type
            )
            conditions.append(condition)
            fields += array_fields
        else:
            raise KernelBuildError(
                f"{kernel.name} takes {name} as {argument_type}; expected a scalar or a C-contiguous array"
            )
    c_types, values = (", ".join(column) for column in zip(*fields, strict=True))
    symbols = ", ".join(kernel.get_symbol(processor) for processor in processors)
    return f"""
typedef int32_t {kernel.name}_kernel({c_types});
{kernel.name}_kernel {symbols};
static PyObject *call_{kernel.name}(PyObject *module, PyObject *const *arguments, Py_ssize_t count) {{
    static {kernel.name}_kernel *const variants[] = {{{symbols}}};
    Py_buffer views[{len(kernel.arguments)}] = {{0}};
    PyObject *return_value = NULL;
    {" ".join(variables)}
    if (check_argument_count("{kernel.name}", count, {len(kernel.arguments)}) && {" && ".join(conditions)}) {{
        {result_type} result;
        void *exception;
        int32_t status;
        Py_BEGIN_ALLOW_THREADS
        status = variants[processor]({values});
        Py_END_ALLOW_THREADS
        if (check_status("{kernel.name}", status)) return_value = {to_python}(result);
    }}
    release_buffers(views, {len(kernel.arguments)});
    return return_value;
}}"""
