"""Requests as bytes, for what a well-behaved client will not do."""

import json
import socket
from http.client import HTTPResponse

from prometheus_client.parser import text_string_to_metric_families


def connect(http):
    return socket.create_connection((http.base_url.host, http.base_url.port), timeout=30)


def begin(http, body, length=None, path="/v1/detect"):
    """Send a request, or the start of one, and return its socket without waiting."""
    connection = connect(http)
    head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\n"
    head += f"Content-Length: {length or len(body)}\r\n\r\n"
    connection.sendall(head.encode() + body)
    return connection


def answer(connection):
    """The status and the JSON."""
    with connection, HTTPResponse(connection) as response:
        response.begin()
        return response.status, json.load(response)


def metric(http, name, **labels):
    return sum(
        sample.value
        for family in text_string_to_metric_families(http.get("/metrics").text)
        for sample in family.samples
        if sample.name == name and labels.items() <= sample.labels.items()
    )
