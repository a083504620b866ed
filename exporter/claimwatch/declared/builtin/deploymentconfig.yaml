platforms:
  - name: openshift
    resource: deploymentconfigs.apps.openshift.io
    kind: DeploymentConfig
    versions: [v1]
