import numpy as np
import pytest
import pywt
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from bearingflow.errors import InputError
from bearingflow.features.sets import cwt, stft
from bearingflow.models.encoder import Encoder
from bearingflow.recordings.simulator import simulate

SIGNAL = simulate("outer", seconds=1).samples
FREQUENCIES = 0.4 * np.logspace(-5, 0, 64, base=2)
TRAINING = {"epochs": 12, "batch_size": 8, "learning_rate": 0.003, "patience": None}


def standardise(samples):
    return (samples - samples.mean()) / samples.std()


def average_columns(power, hop=32):
    return power[:, : power.shape[1] // hop * hop].reshape(len(power), -1, hop).mean(axis=2)


@given(st.sampled_from([4, 16, 128, 512]), st.integers(1, 600), st.integers(512, 1500))
def test_stft_equals_scipy(frame, hop, length):
    transform = signal.ShortTimeFFT(signal.get_window("hann", frame), hop, 1, scale_to="psd")
    samples, count = SIGNAL[:length], (length - frame) // hop + 1
    expected = transform.spectrogram(standardise(samples), p0=0, p1=count, k_offset=frame // 2)
    np.testing.assert_allclose(10 ** stft.extract(5 * samples + 3, frame=frame, hop=hop), expected, 1e-3, 1e-5)


@pytest.mark.parametrize(("length", "hop"), [(2039, 32), (700, 1)])
def test_cwt_equals_direct_convolution(length, hop):
    samples, times = standardise(SIGNAL[:length]), np.arange(-400, 401)
    wavelets = np.exp(-((FREQUENCIES[:, None] * times) ** 2) / 1.5 + 2j * np.pi * FREQUENCIES[:, None] * times)
    wavelets /= np.linalg.norm(wavelets, axis=1, keepdims=True)
    power = np.abs([np.convolve(samples, wavelet)[400:-400] for wavelet in wavelets]) ** 2
    errors = np.abs(cwt.extract(samples, hop=hop) - np.log10(average_columns(power, hop) + 1e-6))
    assert np.quantile(errors, 0.99) < (0.1 if hop > 1 else 1e-3)


def test_cwt_agrees_with_pywavelets():
    samples = standardise(np.random.default_rng(0).standard_normal(2048))
    coefficients = pywt.cwt(samples, 1 / FREQUENCIES, "cmor1.5-1.0", method="fft")[0]
    # PyWavelets' wavelet has another norm, and its difference of the integrated wavelet has the gain sinc(f).
    gains = np.sinc(FREQUENCIES[:, None]) ** 2 / np.sqrt(2 * np.pi * 1.5)
    errors = np.abs(cwt.extract(samples) - np.log10(average_columns(np.abs(coefficients) ** 2) / gains))
    assert np.median(errors) < 0.02
    assert np.quantile(errors, 0.95) < 0.1


@pytest.mark.parametrize("extract", [stft.extract, cwt.extract])
def test_image_depends_only_on_its_window(extract):
    windows = np.vstack([SIGNAL[:11_000].reshape(-1, 1000), np.full((1, 1000), 0.1, np.float32)]).reshape(6, 2, 1000)
    images = extract(windows)
    np.testing.assert_allclose(images[3, 1], extract(windows[3, 1]), atol=1e-4)
    np.testing.assert_allclose(images[-1, -1], -6, atol=1e-4)


@pytest.mark.parametrize(
    ("extract", "options", "message"),
    [
        (stft.extract, {"frame": 100}, "power of two"),
        (stft.extract, {"frame": 1024}, "Windows of 512 samples give images of 513 frequencies by 0 times"),
        (cwt.extract, {"bandwidth": 0}, "`bandwidth` is 0"),
        (cwt.extract, {"hop": 0}, "`hop` is 0"),
    ],
)
def test_invalid_option_is_rejected(extract, options, message):
    with pytest.raises(InputError, match=message):
        extract(SIGNAL[:512], **options)


def fit_encoder(network, features, **training):
    classes, split = np.arange(len(features)) % 2, np.full(len(features), "train")
    return Encoder.fit(features, classes, split, network=network, training=TRAINING | training, seed=0)


def test_image_cnn_separates_tones_in_second_channel():
    windows = np.random.default_rng(0).standard_normal((48, 2, 512))
    windows[:, 1] += np.sin(np.outer([0.8, 2.0] * 24, np.arange(512)))
    images = stft.extract(windows, frame=32)
    encoder = fit_encoder("image_cnn", images[:32])
    restored = Encoder.from_state("image_cnn", encoder.to_state())
    assert restored(images[32:]).argmax(axis=1).tolist() == [0, 1] * 8


def test_resnet18_on_images_has_published_parameter_count():
    encoder = fit_encoder("resnet18", np.random.default_rng(0).standard_normal((4, 3, 17, 9), np.float32), epochs=1)
    count = sum(weight.numel() for weight in encoder.network.parameters())
    assert count + 998 * 513 == 11_689_512  # torchvision's, with 1,000 classes


@pytest.mark.parametrize(("network", "shape"), [("wdcnn", (1, 64, 64)), ("image_cnn", (1, 64))])
def test_network_rejects_features_of_other_dimension(network, shape):
    with pytest.raises(InputError, match=f"The network {network} takes"):
        fit_encoder(network, np.zeros((4, *shape), np.float32))


def test_few_shot_training_recomputes_batch_statistics():
    images = np.random.default_rng(0).normal(5, 1, (4, 1, 8, 8)).astype(np.float32)
    input_normalisation = fit_encoder("image_cnn", images, epochs=2).network.layers[0]
    assert input_normalisation.running_mean.item() == pytest.approx(images.mean(), rel=1e-5)
