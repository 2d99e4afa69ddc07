# SPDX-License-Identifier: MIT
"""Sound files as inputs."""

import ctypes
from pathlib import Path

import numpy as np
import pytest
import tflite
from numpy.testing import assert_allclose

# Of sndfile.h.
WAV, EXTENSIBLE_WAV, FLAC = 0x10000, 0x130000, 0x170000
PCM_16, PCM_24, PCM_32, UNSIGNED_8, FLOAT = 2, 3, 4, 5, 6
WRITE = 0x20
RATE = 16000


def tone(rate, pitch=440, seconds=0.1):
    return np.sin(np.arange(round(rate * seconds)) * 2 * np.pi * pitch / rate) / 2


def save(path, samples, rate=RATE, kind=WAV | PCM_16):
    library = ctypes.CDLL("libsndfile.so.1")
    library.sf_open.restype = ctypes.c_void_p
    frames = np.ascontiguousarray(samples, np.float32).reshape(len(samples), -1)
    info = np.int32([0, 0, rate, frames.shape[1], kind, 0, 0, 0])
    sound = ctypes.c_void_p(library.sf_open(path.encode(), WRITE, info.ctypes))
    assert library.sf_writef_float(sound, frames.ctypes, ctypes.c_int64(len(frames))) == len(frames)
    library.sf_close(sound)


def load(npu, shape, channels=1):
    npu.load(tflite.open_identity(shape, metadata=tflite.metadata(audio=(RATE, channels))))


@pytest.mark.parametrize(
    "kind, bits",
    [
        (WAV | UNSIGNED_8, 8),
        (WAV | PCM_16, 16),
        (WAV | FLOAT, 24),
        (EXTENSIBLE_WAV | PCM_24, 24),
        (WAV | PCM_32, 24),
        (FLAC | PCM_16, 16),
        (FLAC | PCM_24, 24),
    ],
)
def test_stereo_in_each_encoding_is_mixed(npu, kind, bits):
    load(npu, (1, 1600))
    side = tone(RATE, 1000) / 2
    save("SOUND", np.stack([tone(RATE) + side, tone(RATE) - side], 1), kind=kind)
    assert_allclose(npu.output("-i", "SOUND")[0], tone(RATE), atol=2.0 ** (2 - bits))


@pytest.mark.parametrize("rate", [8000, 44100])
def test_resampling_keeps_the_tone_and_drops_what_is_too_high(npu, rate):
    load(npu, (-1, -1))
    save("in.wav", tone(rate) + (tone(rate, 12000) / 2 if rate > RATE else 0), rate)
    [samples] = npu.output("-i", "in.wav")
    assert len(samples) == 1600
    assert_allclose(samples[200:-200], tone(RATE)[200:-200], atol=1e-3)


def test_a_model_with_no_rate(npu):
    npu.load(tflite.open_identity((-1,)))
    save("in.wav", tone(8000), 8000)
    assert "stays at 8000 Hz" in npu.run("-i", "in.wav").stderr
    assert npu.output("-i", "in.wav").shape == (800,)
    assert npu.output("-i", "in.wav", "--rate=16000").shape == (1600,)


@pytest.mark.parametrize("shape, order", [((1, 1600, 2), "C"), ((1, 2, 1600), "F"), ((3200,), "C")])
def test_a_stereo_input(npu, shape, order):
    load(npu, shape, channels=2)
    stereo = np.stack([tone(RATE), tone(RATE, 1000)], 1)
    save("in.wav", stereo)
    assert_allclose(npu.output("-i", "in.wav").ravel(), stereo.ravel(order), atol=1e-4)


@pytest.mark.parametrize("length, note", [(1000, "the rest is left out"), (2000, "silence is")])
def test_another_length_is_noted(npu, length, note):
    npu.load(tflite.identity((1, length), "int16"))
    save("in.wav", tone(RATE))
    assert note in npu.run("-i", "in.wav", "-o", "out").stderr
    expected = np.pad(tone(RATE), (0, 400))[:length] * 32768
    assert_allclose(np.load("out/output_0.npy")[0], expected, atol=1.5)


def test_a_wav_from_a_pipe_states_no_size(npu):
    load(npu, (1, -1))
    save("in.wav", tone(RATE))
    content, unknown = Path("in.wav").read_bytes(), b"\xff" * 4
    piped = content[:4] + unknown + content[8:40] + unknown + content[44:]
    assert_allclose(npu.output("-i-", stdin=piped)[0], tone(RATE), atol=1e-4)


def test_refusals(npu):
    load(npu, (1, -1))
    for name, kind in [("cut.wav", WAV), ("cut.flac", FLAC)]:
        save(name, tone(RATE, seconds=1), kind=kind | PCM_16)
        Path(name).write_bytes(Path(name).read_bytes()[:-500])
        assert any(cause in npu.refusal("-i", name) for cause in ["truncated", "lost sync"])
    save("in.wav", tone(RATE))
    npu.load(tflite.identity((1, 49, 10, 1), "float32"))
    assert "not one waveform" in npu.refusal("-i", "in.wav")
