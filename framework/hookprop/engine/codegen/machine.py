"""The processor, and the way from LLVM's text to code that runs on it."""

import functools
import os
import sys
from typing import Any

import llvmlite.binding as binding


@functools.cache
def processor() -> tuple[str, str]:
    """The name and features to compile for. Two variables can override the host's."""
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    name = os.environ.get("HOOKPROP_CPU_NAME")
    features = "" if name else binding.get_host_cpu_features().flatten()
    return name or binding.get_host_cpu_name(), os.environ.get("HOOKPROP_CPU_FEATURES", features)


@functools.cache
def triple() -> str:
    """The architecture and the system, which decide how functions are called and loaded."""
    return str(binding.get_process_triple())


def is_x86() -> bool:
    return triple().startswith("x86_64")


@functools.cache
def has_fma() -> bool:
    """Whether it has fused multiply-adds. Every processor that does can round vectors too."""
    return not is_x86() or "+fma" in processor()[1].split(",")


@functools.cache
def vector_registers() -> tuple[int, int]:
    """How many vector registers there are, and the bytes in each."""
    features = processor()[1].split(",")
    if "+avx512f" in features:
        return 32, 64
    return (16, 32 if "+avx" in features else 16) if is_x86() else (32, 16)


def _target_machine() -> Any:
    name, features = processor()
    target = binding.Target.from_triple(triple())
    # Constants lie near their code (see `new_loader`), which saves x86 an instruction for each.
    is_near = is_x86() and sys.platform == "linux"
    model = {"reloc": "pic", "codemodel": "small"} if is_near else {"codemodel": "jitdefault"}
    return target.create_target_machine(name, features, opt=2, jit=True, **model)


_compiler = functools.cache(_target_machine)  # A loader takes over the one that it is given.


@functools.cache
def _passes() -> Any:
    """Kernels are written as they should run. More passes take longer, and gain nothing."""
    passes = binding.create_new_module_pass_manager()
    passes.add_sroa_pass()
    passes.add_instruction_combine_pass()
    passes.add_simplify_cfg_pass()
    return passes


def to_machine_code(text: str, name: str) -> bytes:
    """Optimise a module, and return an object file that exports its kernel as `name`."""
    # A context keeps every constant that it has seen, so each module has its own.
    machine, module = _compiler(), binding.parse_assembly(text, binding.create_context())
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    module.get_function("kernel").name = name
    _passes().run(module, binding.create_pass_builder(machine, binding.PipelineTuningOptions()))
    return bytes(machine.emit_object(module))


def new_loader() -> Any:
    """With llvmlite's memory manager, each object's code and constants get one block."""
    return binding.create_mcjit_compiler(binding.parse_assembly(""), _target_machine(), True)


def load(loader: Any, machine_code: bytes, name: str) -> int:
    loader.add_object_file(binding.ObjectFileRef.from_data(machine_code))
    loader.finalize_object()
    return int(loader.get_function_address(name))
