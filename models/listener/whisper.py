"""The first layers of the whisper-base encoder, whose input is a mel spectrogram."""

from torch import Tensor, nn
from torch.nn.functional import gelu
from transformers import WhisperModel

from models.listener.attention import compute_self_attention
from models.listener.feature_layout import WHISPER_INDICES
from teqa_gui.measures.listener.encoder import WINDOW_FRAMES

PRETRAINED_MODEL_ID = "openai/whisper-base"
REVISION = "e37978b90ca9030d5170a5c07aadb050351a65bb"


class WhisperFeatureExtractor(nn.Module):
    """Maps a mel spectrogram (n_frames, n_bands) to hidden states at half the frame rate.

    Unlike Whisper itself, it does not pad the input to 30 s.
    """

    def __init__(self) -> None:
        super().__init__()
        whisper = WhisperModel.from_pretrained(PRETRAINED_MODEL_ID, revision=REVISION).encoder
        self.first, self.second = whisper.conv1, whisper.conv2
        self.positions = whisper.embed_positions.weight[: WINDOW_FRAMES * 3 // 4].detach().clone()
        self.layers = whisper.layers[: WHISPER_INDICES.shape[1]]

    def forward(self, mel: Tensor) -> list[Tensor]:
        """Return each layer's output followed by its MLP hidden units, each (n_steps, n_units)."""
        states = gelu(self.second(gelu(self.first(mel.T[None]))))[0].T
        states = states + self.positions[: states.shape[0]]
        outputs = []
        for layer in self.layers:
            attended = compute_self_attention(layer.self_attn, layer.self_attn_layer_norm(states))
            states = states + layer.self_attn.out_proj(attended)
            hidden = gelu(layer.fc1(layer.final_layer_norm(states)))
            states = states + layer.fc2(hidden)
            outputs += [states, hidden]
        return outputs
