import { Module } from '@nestjs/common';
import { AccessService } from './access/access.service.js';
import { Authorizer } from './access/authorizer.js';
import { KubernetesRights } from './access/kubernetes-rights.js';
import { OtherApplications } from './access/other-applications.js';
import { OwnRightsService } from './access/own-rights.service.js';
import { PolicySource } from './access/policy-source.js';
import { PolicyService } from './access/policy.service.js';
import { ProjectHistory } from './access/project-history.js';
import { Refusals } from './access/refusals.js';
import { Subscriptions } from './access/subscriptions.js';
import { RecordVisibility } from './access/visibility.js';
import { Workload } from './access/workload.js';
import { ACTION_PARTS, ACTION_USE_CASES } from './actions/providers.js';
import { ApplicationService } from './applications/application.service.js';
import { Catalog } from './applications/catalog.js';
import { DiffService } from './applications/diff.service.js';
import { GuardRailsService } from './applications/guard-rails.service.js';
import { ListService } from './applications/list.service.js';
import { Presenter } from './applications/presenter.js';
import { RefreshService } from './applications/refresh.service.js';
import { SyncService } from './applications/sync.service.js';
import { TargetChecks } from './applications/target-checks.js';
import { ToolOutputService } from './applications/tool-output.service.js';
import { WaitingListService } from './applications/waiting-list.service.js';
import { AuditService } from './audit/audit.service.js';
import { KeysService } from './audit/keys.service.js';
import { DoctorService } from './doctor/doctor.service.js';
import { BlobsService } from './history/blobs.service.js';
import { EventsService } from './history/events.service.js';
import { ExportService } from './history/export.service.js';
import { OperationsService } from './history/operations.service.js';
import { InvestigatingService } from './investigating/investigating.service.js';
import { NoticeTestService } from './notices/notice-test.service.js';
import { NoticesService } from './notices/notices.service.js';
import { ArgoServerService } from './access/argo-server.service.js';
import { ApplicationChecks } from './manage/application-checks.js';
import { ApplicationWritesService } from './manage/application-writes.service.js';
import { ArgoObjects } from './manage/argo-objects.js';
import { ClusterService } from './manage/cluster.service.js';
import { ConfigSecrets } from './manage/config-secrets.js';
import { ConnectionChecks } from './manage/connection-checks.js';
import { ProjectService } from './manage/project.service.js';
import { RepoCredsService } from './manage/repo-creds.service.js';
import { RepositoryService } from './manage/repository.service.js';
import { SetWritesService } from './manage/set-writes.service.js';
import { CallerWriter } from './writes/caller-writer.js';
import { Intents } from './writes/intents.js';
import { LIVE_PARTS, LIVE_USE_CASES } from './live/providers.js';
import { ReadModels } from './read-models.js';
import { SetCatalog } from './sets/set-catalog.js';
import { SetDeletionsService } from './sets/set-deletions.service.js';
import { SetDiffService } from './sets/set-diff.service.js';
import { SetHistoryService } from './sets/set-history.service.js';
import { SetPreview } from './sets/set-preview.js';
import { SetRefreshService } from './sets/set-refresh.service.js';
import { SetService } from './sets/set.service.js';
import { Credentials } from './sign-in/credentials.js';
import { LocalTokens } from './sign-in/local-tokens.js';
import { PasswordService } from './sign-in/password.service.js';
import { Sessions } from './sign-in/sessions.js';
import { SignInRecord } from './sign-in/sign-in-record.js';
import { SignInSetup } from './sign-in/sign-in-setup.js';
import { SignInService } from './sign-in/sign-in.service.js';
import { TokenWriter } from './sign-in/token-writer.js';
import { TokenService } from './sign-in/token.service.js';
import { WaitingService } from './applications/waiting.service.js';
import { SetWatchService } from './sets/set-watch.service.js';

const USE_CASES = [
  AccessService,
  ...ACTION_USE_CASES,
  ApplicationService,
  ApplicationWritesService,
  ArgoServerService,
  AuditService,
  BlobsService,
  KeysService,
  ClusterService,
  DiffService,
  DoctorService,
  EventsService,
  ExportService,
  GuardRailsService,
  InvestigatingService,
  ListService,
  NoticesService,
  NoticeTestService,
  ...LIVE_USE_CASES,
  OperationsService,
  OwnRightsService,
  PasswordService,
  PolicyService,
  ProjectService,
  RefreshService,
  RepoCredsService,
  RepositoryService,
  SetDeletionsService,
  SetDiffService,
  SetHistoryService,
  SetRefreshService,
  SetService,
  SetWatchService,
  SetWritesService,
  SignInService,
  SyncService,
  TokenService,
  ToolOutputService,
  WaitingListService,
  WaitingService,
];

/** What use cases are built from. */
const PARTS = [
  ...ACTION_PARTS,
  ApplicationChecks,
  ArgoObjects,
  Authorizer,
  CallerWriter,
  Catalog,
  ConfigSecrets,
  ConnectionChecks,
  Credentials,
  Intents,
  ...LIVE_PARTS,
  LocalTokens,
  OtherApplications,
  PolicySource,
  Presenter,
  ProjectHistory,
  ReadModels,
  RecordVisibility,
  Refusals,
  Sessions,
  SetCatalog,
  SetPreview,
  SignInRecord,
  SignInSetup,
  Subscriptions,
  TargetChecks,
  TokenWriter,
  Workload,
];

/** The use cases, for any protocol. Each takes a caller and asks the authorizer. */
@Module({ providers: [...USE_CASES, ...PARTS, KubernetesRights], exports: [...USE_CASES, ...PARTS] })
export class ServicesModule {}
