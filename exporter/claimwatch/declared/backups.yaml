# Who looks after snapshots. docs/reference/platforms.md has the form. Whatever has an owner is kept without an entry.
backups:
  # It labels the snapshot and its content, makes the content Retain, and deletes the snapshot.
  - name: velero
    label: velero.io/backup-name
    resource: backups.velero.io
    kind: Backup
    anywhere: true
    source: vmware-tanzu/velero, pkg/backup/actions/csi/volumesnapshot_action.go and pkg/label/label.go
  - name: velero
    temporary_claim: true
    resource: datauploads.velero.io
    kind: DataUpload
    source: vmware-tanzu/velero, pkg/exposer/csi_snapshot.go
  # It sets no owner unless it runs with --enable-owner-references.
  - name: snapscheduler
    label: snapscheduler.backube/schedule
    resource: snapshotschedules.snapscheduler.backube
    kind: SnapshotSchedule
    source: backube/snapscheduler, internal/controller/snapshotschedule_controller.go
  - name: gemini
    label: gemini.fairwinds.com/group
    resource: snapshotgroups.gemini.fairwinds.com
    kind: SnapshotGroup
    source: FairwindsOps/gemini, pkg/snapshots/snapshots.go
  # It gives up a snapshot that has this label, even with a value that makes no hold.
  - name: volsync
    owner_group: volsync.backube
    marks: [volsync.backube/do-not-delete]
    source: backube/volsync, internal/controller/volumehandler/volumehandler.go and utils/labels.go
  # It sets no owner unless the Cluster has a snapshotOwnerReference.
  - name: cloudnativepg
    owner_group: postgresql.cnpg.io
    label: cnpg.io/backupName
    resource: backups.postgresql.cnpg.io
    kind: Backup
    source: cloudnative-pg/cloudnative-pg, pkg/reconciler/backup/volumesnapshot/reconciler.go
  - name: kubevirt
    owner_group: snapshot.kubevirt.io
    source: kubevirt/kubevirt, pkg/storage/snapshot/snapshot.go
  # A golden image, whose claim is deleted once the snapshot is ready.
  - name: cdi
    owner_group: cdi.kubevirt.io
    label: cdi.kubevirt.io/dataImportCron
    resource: dataimportcrons.cdi.kubevirt.io
    kind: DataImportCron
    source: kubevirt/containerized-data-importer, pkg/controller/dataimportcron-controller.go
  # Its source is closed, and its docs do not tie a snapshot to a restore point. So all of its own are kept.
  - name: kasten
    names: [k10-csi-snap-*]
    marks: [k10.kasten.io/appNamespace]
    source: the output of `kubectl get volumesnapshots` in public guides to Kasten
