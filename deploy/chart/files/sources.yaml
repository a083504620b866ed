# Generated from the watched kinds by `python -m deploy.generate`.
cluster:
- group: ''
  resources: [namespaces, persistentvolumes, nodes]
- group: storage.k8s.io
  resources: [storageclasses, volumeattachments]
- group: controller.devfile.io
  resources: [devworkspaceoperatorconfigs]
namespaced:
- group: ''
  resources: [persistentvolumeclaims, pods, events]
- group: snapshot.storage.k8s.io
  resources: [volumesnapshots]
- group: apps
  resources: [deployments, statefulsets, daemonsets, replicasets]
- group: batch
  resources: [cronjobs, jobs]
- group: workspace.devfile.io
  resources: [devworkspaces]
- group: tekton.dev
  resources: [pipelineruns, taskruns, customruns, tasks, pipelines]
- group: kubeflow.org
  resources: [notebooks, workspaces]
optionalGroups: [controller.devfile.io, kubeflow.org, snapshot.storage.k8s.io, tekton.dev, workspace.devfile.io]
