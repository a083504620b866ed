apiVersion: v2
name: claimwatch
description: Says of every volume claim and workspace what state it is in, why, and since when
type: application
version: 0.1.0
appVersion: "0.1.0"
keywords: [prometheus, exporter, storage, persistentvolumeclaim]
