"""What PyTorch's tensors mean beyond their memory, on the host backend and on the GPU."""

from typing import Any

import pytest
import scalarjit as sj
from conftest import Place

torch = pytest.importorskip("torch")


class WithoutExchange(torch.Tensor):
    """As the tensors of releases that predate DLPack's exchange interface."""

    __dlpack_c_exchange_api__ = None


def doubler(place: Place) -> sj.Kernel:
    return sj.Kernel("*x0 = *x1 + *x1", backend=place.backend)


@pytest.mark.parametrize("kind", [torch.Tensor, WithoutExchange])
def test_lazy_inputs_give_their_values(place: Place, kind: type) -> None:
    z = torch.randn(3, 4, dtype=torch.complex64, device=place.device)
    zero = torch._efficientzerotensor((4, 4), device=place.device)
    for lazy in (z.conj(), z.conj().imag, torch._neg_view(z.conj()), z[0].conj().expand(3, 4), zero[1:]):
        out = torch.ones(3, 4, dtype=lazy.dtype, device=place.device)
        doubler(place)(out.as_subclass(kind), lazy.as_subclass(kind))
        assert out.tolist() == [
            [2 * value for value in row] for row in (torch.zeros_like(out) + lazy).tolist()
        ]


def test_a_lazy_output_is_written_through(place: Place) -> None:
    z = torch.tensor([1 + 2j, 3 + 4j], device=place.device)
    sj.Kernel("*x0 += 10", backend=place.backend)(z.conj().imag)
    assert z.tolist() == [1 - 8j, 3 - 6j]
    assert z._version > 0


def test_a_prepared_op_sees_new_values_of_a_lazy_input(place: Place) -> None:
    z = torch.zeros(2, dtype=torch.complex64, device=place.device)
    out = torch.empty_like(z)
    with sj.prepare_copy(out, z.conj(), backend=place.backend) as op:
        z.fill_(1j)
        op.run()
    assert out.tolist() == [-1j, -1j]


def test_autograd_sees_a_write(place: Place) -> None:
    weight = torch.ones(3, 4, device=place.device, requires_grad=True)
    saved = torch.ones(3, 4, device=place.device)
    loss = (weight * saved).sum()
    with torch.no_grad():
        doubler(place)(saved, weight)
    assert weight._version == 0
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_an_output_that_requires_a_gradient_needs_gradients_off(place: Place) -> None:
    weight = torch.nn.Parameter(torch.ones(3, 4, device=place.device))
    with pytest.raises(ValueError, match="x0 is written, but requires a gradient"):
        doubler(place)(weight, weight)
    with torch.no_grad():
        doubler(place)(weight, weight)
    with torch.inference_mode():
        assert sj.copy(weight, backend=place.backend).tolist() == [[2] * 4] * 3


@pytest.mark.filterwarnings("ignore")
def test_tensors_that_are_not_plain_memory_are_refused() -> None:
    from torch._subclasses import FakeTensorMode

    plain = torch.ones(4)
    with FakeTensorMode():
        fake = torch.ones(5)[1:]
    for tensor, error, message in [
        (plain.to_sparse(), TypeError, "x1 has the layout torch.sparse_coo"),
        (torch.nested.nested_tensor([plain]), TypeError, "x1 has the layout nested"),
        (torch.quantize_per_tensor(plain, 1.0, 0, torch.qint8), TypeError, "x1 is a quantised tensor"),
        (plain.to(torch.float8_e5m2fnuz), TypeError, "x1 has DLPack type code 13"),
        (plain.to("meta"), ValueError, "x1 is on meta"),
        (fake, ValueError, "x1 is a FakeTensor with no memory"),
    ]:
        with pytest.raises(error, match=message):
            sj.copy_(plain, tensor, backend="host")
    with pytest.raises(ValueError, match="x0 is written, but is a zero tensor"):
        sj.copy_(torch._efficientzerotensor(4), plain, backend="host")


def test_new_tensors_have_pytorchs_layouts(place: Place) -> None:
    def same(ours: Any, theirs: Any) -> None:
        torch.testing.assert_close(ours, theirs, rtol=0, atol=0, check_stride=True)

    x = torch.randn(2, 3, 4, 5, device=place.device)
    for view in (x, x.permute(3, 0, 2, 1), x[:, :, ::2].transpose(1, 3), x[:0]):
        same(sj.copy(view, backend=place.backend), view.clone())
        for form in (torch.preserve_format, torch.contiguous_format, torch.channels_last):
            ours = sj.to_copy(view, dtype=torch.bfloat16, memory_format=form, backend=place.backend)
            same(ours, view.to(torch.bfloat16, memory_format=form))
    same(sj.t_copy(x[0, 0], backend=place.backend), torch.t_copy(x[0, 0]))


@pytest.mark.usefixtures("gpu")
def test_copies_pass_between_host_and_gpu_but_kernels_do_not() -> None:
    host = torch.randn(30, 20)
    there = sj.to_copy(host.T, device="cuda", memory_format="contiguous")
    assert there.is_cuda
    assert torch.equal(sj.to_copy(there, torch.float64, device="cpu"), host.T.double())
    assert (sj.copy_(host.numpy().T * 0, there) == host.numpy().T).all()
    with pytest.raises(ValueError, match="x1 is on host and x0 on cuda"):
        sj.Kernel("*x0 = *x1")(there, host.T)
    with pytest.raises(ValueError, match="x0 is on cuda:0"):
        sj.copy_(there, host.T, backend="host")


def test_the_block_scaled_types_are_operands_and_results(place: Place) -> None:
    if not hasattr(torch, "float4_e2m1fn_x2"):
        pytest.skip("this PyTorch lacks the types")
    x = torch.tensor([[2.0, -24.0], [0.0, 6.0]], device=place.device)
    text = "scale = 4; pair = f4e2m1x2(low / 4, high / 4)"
    pack = sj.Function("T low, T high", "f4e2m1x2 pair, f8e8m0 scale", text, backend=place.backend)
    pairs, scales = pack(x[:, 0], x[:, 1])
    assert (pairs.dtype, scales.dtype) == (torch.float4_e2m1fn_x2, torch.float8_e8m0fnu)
    assert (pairs.view(torch.uint8).tolist(), scales.view(torch.uint8).tolist()) == ([0xF1, 0x30], [129] * 2)

    text = "*x0 = (*x1).high() * *x2 + bit_cast<i4x2>(*x3).low()"
    sj.Kernel(text, backend=place.backend)(x[0], pairs, scales, x.new_tensor([15, 7], dtype=torch.uint8))
    assert x[0].tolist() == [-25, 13]
