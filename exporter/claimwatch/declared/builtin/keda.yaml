platforms:
  - name: keda
    resource: scaledjobs.keda.sh
    kind: ScaledJob
    versions: [v1alpha1]
