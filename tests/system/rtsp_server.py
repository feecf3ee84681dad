"""GStreamer's RTSP server, with H.264 and a password: /usr/bin/python3 rtsp_server.py PORT IMAGE"""

import sys

import gi

gi.require_version("Gst", "1.0")
gi.require_version("GstRtspServer", "1.0")

from gi.repository import GLib, Gst, GstRtspServer  # noqa: E402

Gst.init(None)
factory = GstRtspServer.RTSPMediaFactory()
factory.set_launch(
    f"( filesrc location={sys.argv[2]} ! jpegdec ! imagefreeze is-live=true ! videoconvert "
    "! video/x-raw,format=I420,framerate=25/1 ! x264enc tune=zerolatency key-int-max=10 "
    "! rtph264pay name=pay0 config-interval=1 )"
)
rights = "viewer,media.factory.access=true,media.factory.construct=true"
factory.add_role_from_structure(Gst.Structure.new_from_string(rights))
token, guard = GstRtspServer.RTSPToken(), GstRtspServer.RTSPAuth()
token.set_string("media.factory.role", "viewer")
guard.add_basic(guard.make_basic("admin", "hun@ter/2"), token)
server = GstRtspServer.RTSPServer(address="127.0.0.1", service=sys.argv[1])
server.set_auth(guard)
server.get_mount_points().add_factory("/main", factory)
server.attach(None)
print("ready", flush=True)
GLib.MainLoop().run()
