# Generated from claimwatch/remediate/admission.py by `python -m deploy.generate`.
validatingadmissionpolicies:
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicy
  metadata:
    name: claimwatch-quarantine
  spec:
    failurePolicy: Fail
    matchConditions:
    - expression: (oldObject != null && has(oldObject.metadata.annotations) && 'claimwatch.io/quarantined' in oldObject.metadata.annotations)
        || (object != null && has(object.metadata.annotations) && 'claimwatch.io/quarantined' in object.metadata.annotations)
        || (oldObject != null && has(oldObject.metadata.annotations) && 'claimwatch.io/doubt' in oldObject.metadata.annotations)
        || (oldObject != null && has(oldObject.metadata.annotations) && 'claimwatch.io/rebound-to' in oldObject.metadata.annotations)
        || ((oldObject != null && has(oldObject.metadata.annotations) && 'claimwatch.io/inherited-keep' in oldObject.metadata.annotations)
        && !((oldObject != null && has(oldObject.metadata.annotations) && 'claimwatch.io/keep' in oldObject.metadata.annotations)
        && oldObject.metadata.annotations['claimwatch.io/keep'] == 'false')) || ((oldObject != null && has(oldObject.metadata.annotations)
        && 'claimwatch.io/inherited-edition' in oldObject.metadata.annotations) && (oldObject != null && has(oldObject.metadata.annotations)
        && 'claimwatch.io/inherited-from' in oldObject.metadata.annotations) && oldObject.metadata.annotations['claimwatch.io/inherited-from']
        != '' && !((oldObject != null && has(oldObject.metadata.annotations) && 'claimwatch.io/keep' in oldObject.metadata.annotations)
        && oldObject.metadata.annotations['claimwatch.io/keep'] == 'false')) || (oldObject != null && has(oldObject.metadata.annotations)
        && 'claimwatch.io/restored-from' in oldObject.metadata.annotations) || (oldObject != null && has(oldObject.metadata.annotations)
        && 'claimwatch.io/former-owners' in oldObject.metadata.annotations)
      name: kept
    matchConstraints:
      matchPolicy: Equivalent
      namespaceSelector: {}
      objectSelector: {}
      resourceRules:
      - apiGroups:
        - ''
        apiVersions:
        - v1
        operations:
        - UPDATE
        - DELETE
        resources:
        - persistentvolumes
        scope: '*'
      - apiGroups:
        - snapshot.storage.k8s.io
        apiVersions:
        - v1
        operations:
        - UPDATE
        - DELETE
        resources:
        - volumesnapshotcontents
        scope: '*'
      - apiGroups:
        - ''
        apiVersions:
        - v1
        operations:
        - UPDATE
        resources:
        - persistentvolumeclaims
        scope: '*'
    validations:
    - expression: request.kind.kind != 'PersistentVolume' || !((oldObject != null && has(oldObject.metadata.annotations)
        && 'claimwatch.io/quarantined' in oldObject.metadata.annotations) || (object != null && has(object.metadata.annotations)
        && 'claimwatch.io/quarantined' in object.metadata.annotations)) || (object != null && object.spec.persistentVolumeReclaimPolicy
        == 'Retain')
      messageExpression: '''claimwatch keeps this volume for undo, so it must stay, with the policy Retain. To get
        its files back, run `claimwatch restore pv/'' + oldObject.metadata.name + ''`. To give them up, first run
        `kubectl annotate pv '' + oldObject.metadata.name + '' claimwatch.io/quarantined-`'''
      reason: Forbidden
    - expression: request.kind.kind != 'PersistentVolume' || !(oldObject != null && has(oldObject.metadata.annotations)
        && 'claimwatch.io/doubt' in oldObject.metadata.annotations) || (object != null && object.spec.persistentVolumeReclaimPolicy
        == 'Retain')
      messageExpression: '''claimwatch has a doubt about this disk, so the volume must stay, and stay Retain. Read
        it with `claimwatch explain pv/'' + oldObject.metadata.name + ''`. To give the files up, first run `kubectl
        annotate pv '' + oldObject.metadata.name + '' claimwatch.io/doubt-`'''
      reason: Forbidden
    - expression: request.kind.kind != 'PersistentVolume' || !(oldObject != null && has(oldObject.metadata.annotations)
        && 'claimwatch.io/restored-from' in oldObject.metadata.annotations) || (object != null && object.spec.persistentVolumeReclaimPolicy
        == 'Retain')
      messageExpression: '''claimwatch has restored this disk, and an older manifest could destroy it, so the volume
        must stay, and stay Retain. To allow this, first run `kubectl annotate pv '' + oldObject.metadata.name +
        '' claimwatch.io/restored-from-`'''
      reason: Forbidden
    - expression: request.kind.kind != 'PersistentVolume' || !(oldObject != null && has(oldObject.metadata.annotations)
        && 'claimwatch.io/rebound-to' in oldObject.metadata.annotations) || object == null || object.spec.persistentVolumeReclaimPolicy
        == 'Retain' || !(has(oldObject.spec.claimRef) && has(object.spec.claimRef) && (('uid' in oldObject.spec.claimRef
        && 'uid' in object.spec.claimRef && object.spec.claimRef['uid'] != oldObject.spec.claimRef['uid']) || ('name'
        in oldObject.spec.claimRef && 'name' in object.spec.claimRef && object.spec.claimRef['name'] != oldObject.spec.claimRef['name'])
        || ('namespace' in oldObject.spec.claimRef && 'namespace' in object.spec.claimRef && object.spec.claimRef['namespace']
        != oldObject.spec.claimRef['namespace'])))
      messageExpression: '''this would take the volume from the claim that it has had since claimwatch kept it,
        and destroy its disk. If you are applying a backup, leave out this volume'''
      reason: Forbidden
    - expression: request.kind.kind != 'PersistentVolume' || !(oldObject != null && has(oldObject.metadata.annotations)
        && 'claimwatch.io/rebound-to' in oldObject.metadata.annotations) || object == null || (object != null &&
        has(object.metadata.annotations) && 'claimwatch.io/rebound-to' in object.metadata.annotations)
      messageExpression: '''this would erase claimwatch.io/rebound-to, which keeps an older backup from destroying
        the disk. Use `kubectl apply`, or copy that annotation into the manifest'''
      reason: Forbidden
    - expression: request.kind.kind != 'PersistentVolume' || !((oldObject != null && has(oldObject.metadata.annotations)
        && 'claimwatch.io/inherited-keep' in oldObject.metadata.annotations) && !((oldObject != null && has(oldObject.metadata.annotations)
        && 'claimwatch.io/keep' in oldObject.metadata.annotations) && oldObject.metadata.annotations['claimwatch.io/keep']
        == 'false')) || (object != null && has(object.metadata.annotations) && 'claimwatch.io/inherited-from' in
        object.metadata.annotations) || (object == null && oldObject.spec.persistentVolumeReclaimPolicy != 'Retain')
      messageExpression: '''this would erase the hold that the volume has from its claim or namespace. To lift that,
        first run `kubectl annotate --overwrite pv '' + oldObject.metadata.name + '' claimwatch.io/keep=false`'''
      reason: Forbidden
    - expression: request.kind.kind != 'VolumeSnapshotContent' || !((oldObject != null && has(oldObject.metadata.annotations)
        && 'claimwatch.io/quarantined' in oldObject.metadata.annotations) || (object != null && has(object.metadata.annotations)
        && 'claimwatch.io/quarantined' in object.metadata.annotations) || (oldObject != null && has(oldObject.metadata.annotations)
        && 'claimwatch.io/doubt' in oldObject.metadata.annotations)) || (object != null && dyn(object).spec.deletionPolicy
        == 'Retain')
      messageExpression: '''claimwatch keeps this content, so it must stay, with the policy Retain. `claimwatch
        explain vsc/'' + oldObject.metadata.name + ''` says why. To give its data up, first run `kubectl annotate
        vsc '' + oldObject.metadata.name + '' claimwatch.io/quarantined- claimwatch.io/doubt-`'''
      reason: Forbidden
    - expression: request.kind.kind != 'PersistentVolume' || !(oldObject != null && has(oldObject.metadata.annotations)
        && 'claimwatch.io/doubt' in oldObject.metadata.annotations) || (object != null && has(object.metadata.annotations)
        && 'claimwatch.io/doubt' in object.metadata.annotations) || !((oldObject != null && has(oldObject.metadata.annotations)
        && 'claimwatch.io/doubt-noted' in oldObject.metadata.annotations) && !((object != null && has(object.metadata.annotations)
        && 'claimwatch.io/doubt-noted' in object.metadata.annotations) && object.metadata.annotations['claimwatch.io/doubt-noted']
        == oldObject.metadata.annotations['claimwatch.io/doubt-noted']))
      messageExpression: '''claimwatch has noted a doubt since this manifest was saved, and this would erase it.
        To lift it, first run `kubectl annotate pv '' + oldObject.metadata.name + '' claimwatch.io/doubt-`'''
      reason: Forbidden
    - expression: request.kind.kind != 'VolumeSnapshotContent' || !(oldObject != null && has(oldObject.metadata.annotations)
        && 'claimwatch.io/doubt' in oldObject.metadata.annotations) || (object != null && has(object.metadata.annotations)
        && 'claimwatch.io/doubt' in object.metadata.annotations) || !((oldObject != null && has(oldObject.metadata.annotations)
        && 'claimwatch.io/doubt-noted' in oldObject.metadata.annotations) && !((object != null && has(object.metadata.annotations)
        && 'claimwatch.io/doubt-noted' in object.metadata.annotations) && object.metadata.annotations['claimwatch.io/doubt-noted']
        == oldObject.metadata.annotations['claimwatch.io/doubt-noted']))
      messageExpression: '''claimwatch has noted a doubt since this manifest was saved, and this would erase it.
        To lift it, first run `kubectl annotate vsc '' + oldObject.metadata.name + '' claimwatch.io/doubt-`'''
      reason: Forbidden
    - expression: request.kind.kind != 'PersistentVolume' || !((oldObject != null && has(oldObject.metadata.annotations)
        && 'claimwatch.io/inherited-edition' in oldObject.metadata.annotations) && (oldObject != null && has(oldObject.metadata.annotations)
        && 'claimwatch.io/inherited-from' in oldObject.metadata.annotations) && oldObject.metadata.annotations['claimwatch.io/inherited-from']
        != '' && !((oldObject != null && has(oldObject.metadata.annotations) && 'claimwatch.io/keep' in oldObject.metadata.annotations)
        && oldObject.metadata.annotations['claimwatch.io/keep'] == 'false')) || object == null || ((object != null
        && has(object.metadata.annotations) && 'claimwatch.io/inherited-edition' in object.metadata.annotations)
        && int(object.metadata.annotations['claimwatch.io/inherited-edition']) >= int(oldObject.metadata.annotations['claimwatch.io/inherited-edition']))
      messageExpression: '''claimwatch has noted a hold since this manifest was saved, and this would erase it.
        To lift it, first run `kubectl annotate --overwrite pv '' + oldObject.metadata.name + '' claimwatch.io/keep=false`'''
      reason: Forbidden
    - expression: request.kind.kind != 'VolumeSnapshotContent' || !((oldObject != null && has(oldObject.metadata.annotations)
        && 'claimwatch.io/inherited-edition' in oldObject.metadata.annotations) && (oldObject != null && has(oldObject.metadata.annotations)
        && 'claimwatch.io/inherited-from' in oldObject.metadata.annotations) && oldObject.metadata.annotations['claimwatch.io/inherited-from']
        != '' && !((oldObject != null && has(oldObject.metadata.annotations) && 'claimwatch.io/keep' in oldObject.metadata.annotations)
        && oldObject.metadata.annotations['claimwatch.io/keep'] == 'false')) || object == null || ((object != null
        && has(object.metadata.annotations) && 'claimwatch.io/inherited-edition' in object.metadata.annotations)
        && int(object.metadata.annotations['claimwatch.io/inherited-edition']) >= int(oldObject.metadata.annotations['claimwatch.io/inherited-edition']))
      messageExpression: '''claimwatch has noted a hold since this manifest was saved, and this would erase it.
        To lift it, first run `kubectl annotate --overwrite vsc '' + oldObject.metadata.name + '' claimwatch.io/keep=false`'''
      reason: Forbidden
    - expression: request.kind.kind != 'PersistentVolumeClaim' || !(((oldObject != null && has(oldObject.metadata.annotations)
        && 'claimwatch.io/restored-from' in oldObject.metadata.annotations) && !((object != null && has(object.metadata.annotations)
        && 'claimwatch.io/restored-from' in object.metadata.annotations) && object.metadata.annotations['claimwatch.io/restored-from']
        == oldObject.metadata.annotations['claimwatch.io/restored-from'])) || ((oldObject != null && has(oldObject.metadata.annotations)
        && 'claimwatch.io/former-owners' in oldObject.metadata.annotations) && has(request.options) && has(request.options.fieldManager)
        && request.options.fieldManager.startsWith('kubectl') && has(object.metadata.ownerReferences) && object.metadata.ownerReferences.exists(new,
        oldObject.metadata.annotations['claimwatch.io/former-owners'].contains(new.uid)))) || !(has(object.metadata.ownerReferences)
        && object.metadata.ownerReferences.exists(new, !has(oldObject.metadata.ownerReferences) || oldObject.metadata.ownerReferences.all(old,
        old.uid != new.uid)))
      messageExpression: '''claimwatch has restored claim '' + oldObject.metadata.name + '' since this manifest
        was saved, and under its old owner Kubernetes would delete it. Leave out its ownerReferences'''
      reason: Forbidden
validatingadmissionpolicybindings:
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  metadata:
    name: claimwatch-quarantine
  spec:
    policyName: claimwatch-quarantine
    validationActions:
    - Deny
