import torch

from branchtrunk.models.gnot.network import Experts, linear_attention
from making import small


def test_linear_attention_is_attention_with_its_products_regrouped():
    q, k, v = torch.randn(3, 2, 2, 5, 9)
    scores = q.softmax(dim=2).mT @ k.softmax(dim=2)
    torch.testing.assert_close(linear_attention(q, k, v), v @ (scores / scores.sum(dim=3, keepdim=True)).mT)


def test_the_experts_are_mixed_by_position():
    experts, places, h = Experts(3, small("gnot", experts=2)), torch.randn(4, 3), torch.randn(1, 1, 16).expand(4, 1, -1)
    hidden = torch.nn.functional.silu(experts.first(h[0, 0])).view(2, 16)
    each = torch.einsum("eh,ehc->ec", hidden, experts.second.weight.view(2, 16, 16)) + experts.second.bias
    torch.testing.assert_close(experts(h, places)[:, 0], experts.gate(places).softmax(dim=1) @ each)
