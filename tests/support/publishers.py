"""State dicts with each publisher's names and shapes, made by the publisher's own library."""

import re

import torch
from safetensors.torch import save_file


def mvit(folder):
    from torchvision.models.video import mvit_v1_b

    model = mvit_v1_b()
    torch.save(model.state_dict(), folder / "mvit.pth")
    return model, "mvit.pth"


def swin(folder):
    import timm

    model = timm.create_model("swin_base_patch4_window7_224.ms_in22k")
    save_file(model.state_dict(), folder / "swin.safetensors")
    return model, "swin.safetensors"


def slowfast(folder):
    from pytorchvideo.models.hub import slowfast_r50

    model = slowfast_r50(pretrained=False)
    for name, parameter in model.named_parameters():
        if name.endswith("norm_c.weight"):
            parameter.data.fill_(0.2)  # as in trained weights; a new model's zeros block gradients
    torch.save({"model_state": model.state_dict()}, folder / "SLOWFAST_8x8_R50.pyth")
    return model, "SLOWFAST_8x8_R50.pyth"


def faster_rcnn(folder):
    """COCO's file has frozen batch norm, and torchvision's earlier names in the FPN and RPN."""
    from torchvision.models.detection import fasterrcnn_resnet50_fpn

    model = fasterrcnn_resnet50_fpn(weights=None, weights_backbone=None)
    with torch.no_grad():
        for name, parameter in model.named_parameters():
            if name.endswith("bn3.weight"):
                parameter.fill_(0.1)  # as trained weights do, this keeps activations in range
    state = {
        re.sub(r"(blocks\.\d|head\.conv)(\.0)+\.(weight|bias)$", r"\1.\3", key): tensor
        for key, tensor in model.state_dict().items()
        if not key.endswith("num_batches_tracked")
    }
    assert {"rpn.head.conv.weight", "backbone.fpn.inner_blocks.0.weight"} <= state.keys()
    torch.save(state, folder / "coco.pth")
    return model, "coco.pth"


def deformable_detr(folder):
    """`save_pretrained` writes the names that the hub's files have."""
    from transformers import DeformableDetrConfig, DeformableDetrForObjectDetection

    config = DeformableDetrConfig(num_labels=91, with_box_refine=True, tie_word_embeddings=False)
    model = DeformableDetrForObjectDetection(config)
    with torch.no_grad():
        for name, parameter in model.named_parameters():
            if "conv3" in name or "bbox_embed" in name:
                parameter.normal_(std=0.005)
        for name, buffer in model.named_buffers():
            if name.endswith("bn3.weight"):
                buffer.fill_(0.2)  # as in trained weights
    model.model.decoder.bbox_embed.load_state_dict(model.bbox_embed.state_dict())
    model.save_pretrained(folder / "detr")
    return model, "detr/model.safetensors"
