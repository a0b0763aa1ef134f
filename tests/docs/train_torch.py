import torch


@torch.compile(backend="aot_eager", dynamic=False)
def attend(tokens):
    scores = tokens.softmax(1)
    print(end="")
    return scores


for length in (17, 18):
    attend(torch.ones(4, length))
