"""Prints the events of a cluster-wide watch by the official client, which reconnects by itself."""
import sys

from kubernetes import client, config, watch

kubeconfig, start = sys.argv[1:]
config.load_kube_config(kubeconfig)
list_all = client.CoreV1Api().list_config_map_for_all_namespaces


def show(verb, item):
    print(f"{verb} {item.metadata.namespace}/{item.metadata.name}@{item.metadata.resource_version}", flush=True)


options = {"allow_watch_bookmarks": start == "bookmarks"}
if start == "list":
    listed = list_all()
    for item in listed.items:
        show("add", item)
    options["resource_version"] = listed.metadata.resource_version

for event in watch.Watch().stream(list_all, **options):
    if event["type"] != "BOOKMARK":
        show({"ADDED": "add", "MODIFIED": "update"}[event["type"]], event["object"])
