/** The provider gave no answer that can be used. The message is fit for anyone; the cause is for the operator. */
export class ProviderUnavailableError extends Error {}

/** The provider, or the check of what it sent, said no. */
export class ProviderRefusedError extends Error {}
