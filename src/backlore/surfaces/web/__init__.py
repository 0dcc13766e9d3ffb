"""The web app: pages rendered from operations. It imports nothing, as `serve` loads it late."""
