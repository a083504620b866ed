platforms:
  - name: openkruise
    resource: clonesets.apps.kruise.io
    kind: CloneSet
    versions: [v1beta1, v1alpha1]
  - name: openkruise
    resource: statefulsets.apps.kruise.io
    kind: StatefulSet
    versions: [v1beta1, v1alpha1]
    # Only their names tie its claims to it. It can skip ordinals, so none counts as surplus.
    claim_templates:
      - $.spec.volumeClaimTemplates[*].metadata.name
  - name: openkruise
    resource: daemonsets.apps.kruise.io
    kind: DaemonSet
    versions: [v1beta1, v1alpha1]
  - name: openkruise
    resource: advancedcronjobs.apps.kruise.io
    kind: AdvancedCronJob
    versions: [v1beta1, v1alpha1]
