import pytest

from hmax.video.addresses import is_live, public_name


@pytest.mark.parametrize(
    ("address", "name"),
    [
        ("0", "0"),
        ("rtsp://cam:554/main", "rtsp://cam:554/main"),
        ("rtsp://admin:hunter2@cam:554/main", "rtsp://cam:554/main"),
        ("RTSP://admin:hun@ter/2?#@cam/main", "RTSP://cam/main"),
        ("rtsp:/admin:hunter2@cam/main", "rtsp:/cam/main"),
        ("rtsp://hunter2@cam", "rtsp://cam"),
        ("http://cam/video.cgi?user=admin&pwd=hunter2", "http://cam/video.cgi?***"),
        ("http://admin:hunter2@cam/video?p=hunter2", "http://cam/video?***"),
        ("rtsp://cam/user=admin_password=hunter2_channel=1", "rtsp://cam/user=admin_password=***"),
        ("http://cam/video?password=hun@ter2", "http://***"),
    ],
)
def test_a_name_has_no_password(address, name):
    assert public_name(address) == name


def test_a_file_or_folder_goes_before_a_camera(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "2024").mkdir()
    arguments = ["0", "rtsp://cam", "2024", "0.jpg", "C:/photo.jpg", "a/http://b", "²"]
    assert list(filter(is_live, arguments)) == ["0", "rtsp://cam"]
