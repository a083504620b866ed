# A Role in each of these namespaces, and nothing cluster-wide.
namespaces: [my-namespace]

# If you administer only the namespace, leave out the platforms that you cannot read yourself:
# rbac:
#   excludeGroups: [kubeflow.org, snapshot.storage.k8s.io, tekton.dev, workspace.devfile.io]
