"""A model whose answers can be worked out, for testing what the pipelines do with one."""

import torch
import torch.nn.functional as F

from ldm3d_blender.engine.sampling.schedule import Schedule, step_count
from ldm3d_blender.settings import MachineSettings
from tests.engine.rig import noise

# Stable Diffusion's, which LDM3D shares.
SCHEDULER = {"beta_schedule": "scaled_linear", "beta_start": 0.00085, "beta_end": 0.012}
# As in LDM3D, every latent channel carries both colour and depth.
MIX = torch.linalg.qr(noise(4, 4)).Q
GAIN, BLOCK = 8, 4


class KnownModel:
    """Its own cache. The autoencoder is linear, and the denoiser is the exact posterior mean for Gaussian
    pictures that are alike over blocks, as a layout is. In them, red has the correlation `tie` with depth."""

    name, revision, machine = "known", "", MachineSettings(offline=True)

    def __init__(self, tie=0):
        self.encoded, self.decodes, self.prompts = [], 0, []
        covariance = torch.eye(4)
        covariance[0, 3] = covariance[3, 0] = tie
        self.covariance = MIX @ covariance @ MIX.T

    def run(self, published, settings, reporter, job):
        return job(self)

    def schedule(self, settings, strength=1.0):
        return Schedule(SCHEDULER, step_count(settings), settings.reference, strength)

    def encode(self, picture, **_):
        self.encoded.append(picture)
        return torch.einsum("lc,bchw->blhw", MIX, F.avg_pool2d(picture - 0.5, 8) * GAIN)

    def decode(self, latents, **_):
        self.decodes += 1
        return F.interpolate(torch.einsum("lc,blhw->bchw", MIX, latents) / GAIN + 0.5, scale_factor=8)

    def denoiser(self, prompt, *_, wrap, **__):
        self.prompts.append((prompt, wrap))
        return lambda latents, step: step.noise(latents, self.expected(latents, step))

    def expected(self, latents, step):
        seen = step.alpha**2 * self.covariance + step.sigma**2 / BLOCK**2 * torch.eye(4)
        gain = step.alpha * self.covariance @ seen.inverse()
        blocks = torch.einsum("ml,blhw->bmhw", gain, F.avg_pool2d(latents, BLOCK))
        return F.interpolate(blocks, scale_factor=BLOCK)
