"""What is particular to PyTorch, JAX and CuPy."""

import subprocess
import sys

import numpy as np
import pytest

import kernlet
from libraries import only

X = np.array([1, 4, 2, 8, 5], np.float32)

pytorch = only("torch-cpu", "torch-cuda")
jax = only("jax-cpu", "jax-cuda")


@pytorch
def test_tensor_with_gradients_is_searched_but_not_mapped(library):
    x = library.array(X).requires_grad_()
    assert kernlet.find("x > 3", x=x) == 1
    assert library.numpy(kernlet.map("x > 3", x=x)).tolist() == (X > 3).tolist()
    with pytest.raises(kernlet.ArgumentError, match=r"'x': .* requires gradients"):
        kernlet.map("-x", x=x)
    with pytest.raises(kernlet.ArgumentError, match=r"'out': .* requires gradients"):
        kernlet.map("-x", x=x.detach(), out=x)
    assert library.numpy(x).tolist() == X.tolist()

    assert (kernlet.count("x > 3", x=x), kernlet.argmax("x", x=x)) == (3, 3)
    assert kernlet.where("x > 3", x=x).tolist() == [1, 3, 4]
    for operation in (kernlet.sum, kernlet.max, kernlet.select):
        with pytest.raises(kernlet.ArgumentError, match=r"'x': .* requires gradients"):
            operation("x", x=x, filter="x > 3")


@pytorch
def test_parameter_is_updated_under_no_grad(library):
    weights = library.module.nn.Parameter(library.array(X))
    with library.module.no_grad():
        kernlet.map("-x", x=weights, out=weights)
    assert weights.tolist() == (-X).tolist()


@pytorch
def test_autograd_notices_that_a_saved_tensor_was_overwritten(library):
    weights, saved = library.array(X).requires_grad_(), library.array(X)
    loss = (weights * saved).sum()
    kernlet.map("-x", x=saved, out=saved)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


@pytorch
def test_inference_mode(library):
    with library.module.inference_mode():
        x = library.array(X).clone()
        assert kernlet.map("-x", x=x, out=x).tolist() == (-X).tolist()


@pytorch
def test_torch_dtype_names_a_result(library):
    torch = library.module
    assert kernlet.map("x", x=library.array(X), dtype=torch.bfloat16).dtype == torch.bfloat16


@pytorch
def test_tensors_whose_memory_is_not_their_values(library):
    torch = library.module

    class Wrapper(torch.Tensor):
        @classmethod
        def __torch_dispatch__(cls, *arguments):
            raise NotImplementedError

    conjugate = library.array(X * np.complex64(1j)).conj()
    for tensor, message in [
        (conjugate, "complex"),
        (conjugate.imag, "resolve_neg"),
        (torch.tensor(X).to_sparse(), ""),
        (torch.empty(3, device="meta"), ""),
        (torch.Tensor._make_wrapper_subclass(Wrapper, (3,)), "its own dispatch"),
    ]:
        with pytest.raises(kernlet.ArgumentError, match=f"'x': .*{message}"):
            kernlet.any("x", x=tensor)


@pytorch
def test_pytorch_without_an_exchange_table(library):
    class Older(library.module.Tensor):
        pass

    x = library.array(X).requires_grad_()[1:].as_subclass(Older)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(kernlet._libraries.library_for(Older), "way", kernlet._core.EXPORT)
        assert kernlet.find("x > 4", x=x) == 2


@jax
def test_jax_arrays_are_never_overwritten(library):
    x = library.array(X)
    with pytest.raises(kernlet.ArgumentError, match="immutable"):
        kernlet.map("-x", x=x, out=x)
    assert library.numpy(x).tolist() == X.tolist()


@jax
@pytest.mark.parametrize("shape", [(), (3,)])
@pytest.mark.parametrize("allocator", ["upload", "compiled"])
def test_each_jax_result_has_its_own_memory(library, shape, allocator, monkeypatch):
    x = library.array(np.ones(shape, np.float32))
    if allocator == "compiled":
        monkeypatch.setattr(kernlet._libraries, "_BYTES_UPLOADED_IN_A_COMPILE", 0)
    results = [kernlet.map("k * x", k=k, x=x) for k in (2.0, 3.0)]
    assert [library.numpy(result).min() for result in results] == [2, 3]
    assert not library.numpy(
        library.module.numpy.zeros(shape, np.float32, device=library.device)
    ).any()


@jax
def test_jax_result_that_is_still_being_computed(library):
    @library.module.jit
    def count_slowly(x):
        return library.module.lax.while_loop(lambda x: x[0] < 2000, lambda x: x + 1, x)

    zeros = library.array(np.zeros(2**16, np.int32))
    for _ in range(3):
        assert kernlet.all("x == 2000", x=count_slowly(zeros))


@jax
def test_jax_without_64_bit_types(library):
    library.module.config.update("jax_enable_x64", False)
    try:
        with pytest.raises(kernlet.ArgumentError, match="jax_enable_x64"):
            kernlet.map("index()", x=library.array(X))
    finally:
        library.module.config.update("jax_enable_x64", True)


@jax
def test_tracing_is_refused(library):
    with pytest.raises(kernlet.ArgumentError, match="cannot be traced"):
        library.module.jit(lambda x: kernlet.map("-x", x=x))(library.array(X))


FORK_BEFORE_ANY_CALL = """
import cupy, kernlet, os
x = cupy.empty(4)
if os.fork() == 0:
    try:
        kernlet.any("x", x=x)
    except kernlet.Error as error:
        print(error, flush=True)
    os._exit(0)
os.wait()
"""


@only("cupy-cuda")
def test_a_child_is_told_of_a_fork_that_came_before_any_call(library):
    script = [sys.executable, "-c", FORK_BEFORE_ANY_CALL]
    assert "after fork" in subprocess.run(script, capture_output=True, text=True).stdout
