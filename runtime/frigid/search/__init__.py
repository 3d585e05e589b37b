"""From a conditioned denoiser to ranked candidates."""
